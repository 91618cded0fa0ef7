"""Which paths in some folders have changed, asked of the kernel where it can tell."""

import os
import sys

if sys.platform == "linux":
    from inotify_simple import INotify, flags

    _LOST_TRACK = flags.Q_OVERFLOW | flags.DELETE_SELF | flags.MOVE_SELF | flags.IGNORED
    _EVENTS = (flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE) | (
        flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF
    )


class ChangeWatcher:
    """Linux limits the watches of each user. Beyond that limit, and elsewhere, it knows nothing."""

    def __init__(self) -> None:
        self._folders: dict[int, str] = {}
        try:
            self._kernel = INotify() if sys.platform == "linux" else None
        except OSError:
            self._kernel = None

    @property
    def is_working(self) -> bool:
        return self._kernel is not None

    def watch(self, folder: str) -> None:
        """Its entries, but not those of the folders inside it."""
        try:
            if self._kernel:
                self._folders[self._kernel.add_watch(folder, _EVENTS)] = folder
        except OSError:
            self.close()

    def take_changes(self) -> set[str] | None:
        """The changed paths and their folders, since the last call. None if anything may have changed."""
        if not self._kernel:
            return None
        events = self._kernel.read(timeout=0)
        if any(event.mask & _LOST_TRACK for event in events):
            return None
        places = [(self._folders[event.wd], event.name) for event in events]
        return {
            path for folder, name in places for path in (folder, os.path.join(folder, name).rstrip(os.sep))
        }

    def close(self) -> None:
        if self._kernel:
            self._kernel.close()
            self._kernel = None
