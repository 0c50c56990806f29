"""Writes CRFsuite's own list of a model's weights as JSON, for model_weights_test.go.

python weights.py MODEL OUT
"""

import json
import sys
from pathlib import Path

import pycrfsuite

tagger = pycrfsuite.Tagger()
tagger.open(sys.argv[1])
info = tagger.info()
weights = {f"{name} for {label}": w for (name, label), w in info.state_features.items()}
weights |= {f"{before} to {after}": w for (before, after), w in info.transitions.items()}
Path(sys.argv[2]).write_text(json.dumps(weights))
