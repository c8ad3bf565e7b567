"""Importing this lets the scripts run from a checkout that is not installed, as on Kaggle."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "src"))
