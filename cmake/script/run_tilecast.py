"""python run_tilecast.py PACKAGE ARGUMENT...

Runs the command line of the tilecast in the folder PACKAGE, whatever other tilecast Python could import.
"""

import importlib.util
import runpy
import sys
from pathlib import Path

package = Path(sys.argv.pop(1))
sys.path.append(str(package.parent))  # where `pip install --target` puts the dependencies
spec = importlib.util.spec_from_file_location("tilecast", package / "__init__.py")
assert spec is not None
assert spec.loader is not None
sys.modules["tilecast"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["tilecast"])
runpy.run_module("tilecast", run_name="__main__")
