from my_project import speak

import pytest_kudio as kudio


def test_warning():
    kudio.assert_says(speak("Do not take the last train."), "Do not take the last train.")
