from .diagnosis.explain import explain
