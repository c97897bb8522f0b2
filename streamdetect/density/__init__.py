"""Density estimators for the classic method: fit on normal data, take p(x), and flag what lies under a threshold."""

from streamdetect.density.gaussian import Gaussian, MultivariateGaussian
from streamdetect.density.kde import KernelDensity
from streamdetect.density.threshold import Threshold, select_epsilon

__all__ = ["Gaussian", "KernelDensity", "MultivariateGaussian", "Threshold", "select_epsilon"]
