"""A script that prints what mutgate needs to know of the interpreter that runs it."""

import json
import os
import site
import sys
import sysconfig
from importlib.util import find_spec

if __name__ == "__main__":
    sites = [*site.getsitepackages(), site.getusersitepackages()]
    facts = {
        "version": list(sys.version_info[:3]),
        "build": sys.version,
        "platform": sys.platform,
        "prefix": sys.prefix,
        "scripts": sysconfig.get_path("scripts"),
        "stdlib": sysconfig.get_path("stdlib"),
        "sites": [folder for folder in sys.path if folder in sites],
        "installed": sorted(
            name
            for folder in sys.path
            if folder in sites and os.path.isdir(folder)
            for name in os.listdir(folder)
            if name.endswith((".dist-info", ".egg-info"))
        ),
        "importable": [name for name in ("pytest", "mutmut") if find_spec(name)],
    }
    print("\n" + json.dumps(facts))
