"""Flickr8k's captions, five to a picture, in MSR-VTT's layout.

python recipes/flickr8k.py CAPTIONS.csv OUTPUT.json
"""

import csv
import json
import sys
from pathlib import Path

table, output = map(Path, sys.argv[1:])
rows = csv.DictReader(table.read_text().splitlines())
sentences = [{"video_id": Path(row["image"]).stem, "caption": row["caption"]} for row in rows]
output.write_text(json.dumps({"videos": [], "sentences": sentences}))
