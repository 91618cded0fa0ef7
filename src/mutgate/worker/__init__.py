"""Runs in the project's interpreter (3.10 or newer), copied there under the name `mutgate_worker`.

It imports only the standard library, pytest and, relatively, itself.
"""
