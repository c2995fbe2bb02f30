"""Opening a saved result, whichever kind it is."""

from bayesresample.timeseries.storage import load as load
