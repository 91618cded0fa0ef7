"""A script that prints what mutgate needs to know of the interpreter that runs it."""

import json
import os
import site
import sys
import sysconfig

if __name__ == "__main__":
    # Up to here, the script must run on any Python that a user may name.
    if tuple(sys.version_info) < (3, 10):
        print(".".join(map(str, sys.version_info[:2])) + " is too old")
        sys.exit()
    from importlib import metadata
    from importlib.util import find_spec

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
        "pytest": next((each.version for each in metadata.distributions(name="pytest")), ""),
        "importable": [name for name in ("pytest", "mutmut") if find_spec(name)],
    }
    print("\n" + json.dumps(facts))
