"""The `tracking` scenario: whether each box that the detectors propose lies on a real object."""

from pathlib import Path

import lampi
from lampi_tracking.crowd import crowd

tracking = lampi.Scenario(Path(__file__).with_name("tracking.toml"), source=crowd)
