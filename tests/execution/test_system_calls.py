"""What the arguments of a system call are read as. The calls here are described, and never made."""

import ctypes
import os
import socket
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from mutgate.execution.supervisor import system_calls
from mutgate.worker.confining.allowance import CONNECT, CREATE, Access

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows system calls")


def accesses(name, family, rest):
    address = ctypes.create_string_buffer(struct.pack("H", family) + rest, 128)
    arguments = [3, ctypes.addressof(address), len(address)]
    return list(system_calls._Call(os.getpid(), arguments, "/nowhere/").accesses(name))


def test_a_socket_in_a_folder_is_made_like_a_file_and_reached_like_a_host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = str(tmp_path.resolve() / "a")
    assert accesses("bind", socket.AF_UNIX, b"a") == [Access(CREATE, path)]
    assert accesses("connect", socket.AF_UNIX, b"a") == []
    (tmp_path / "a").touch()
    assert accesses("connect", socket.AF_UNIX, b"a") == [Access(CONNECT, path)]


def test_a_host_is_the_same_in_either_family_and_listening_reaches_none():
    port = (5432).to_bytes(2)
    mapped = port + bytes(4) + socket.inet_pton(socket.AF_INET6, "::ffff:127.0.0.2")
    assert accesses("connect", socket.AF_INET6, mapped) == [Access(CONNECT, "127.0.0.2", 5432)]
    assert accesses("bind", socket.AF_INET, port + socket.inet_aton("127.0.0.2")) == []


def test_another_machine_is_not_watched(monkeypatch):
    monkeypatch.setattr(system_calls, "_MACHINES", {})
    assert system_calls.watch_this_thread() is None


def test_a_kernel_that_refuses_every_filter_is_not_watched(monkeypatch):
    monkeypatch.setattr(system_calls, "_program", bytes)
    with ThreadPoolExecutor(1) as thread:  # the attempt leaves its thread unable to gain privileges
        assert thread.submit(system_calls.watch_this_thread).result() is None
