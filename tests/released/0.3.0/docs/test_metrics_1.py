import torch
from pytest_kudio import Signals
from pytest_kudio.torch import NegSTOILoss

targets = torch.tensor(Signals().speech(channels=2).T)  # a batch of two
estimates = (targets + 0.05 * torch.randn_like(targets)).requires_grad_()
NegSTOILoss(16000)(estimates, targets).mean().backward()
