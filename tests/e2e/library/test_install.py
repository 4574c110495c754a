"""What `meson install` gives a user of the library."""

import ctypes
import re

import pytest

from tools import meson
from tools.process import attempt, run
from tools.project import ROOT

pytestmark = pytest.mark.layouts("sockets2")

FLAVOURS = ("millrace", "millrace-dpdk")
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """The installed folder of libraries."""
    root = tmp_path_factory.mktemp("installed")
    run(["meson", "install", "-C", meson.PLAIN.folder, "--no-rebuild", "--destdir", root])
    return next(root.rglob("libmillrace.a")).parent


def flags(libraries, *arguments):
    root = next(folder for folder in libraries.parents if folder.name.startswith("installed"))
    env = {"PKG_CONFIG_PATH": str(libraries / "pkgconfig"), "PKG_CONFIG_SYSROOT_DIR": str(root)}
    return run(["pkg-config", "--cflags", *arguments], env=env).split()


@pytest.mark.parametrize("name", FLAVOURS)
def test_exactly_the_headers_functions_are_exported(libraries, name):
    header = (ROOT / "client" / "millrace.h").read_text()
    declared = set(re.findall(r"^(?!typedef)\w[^(\n]*\b(millrace_\w+)\(", header, re.MULTILINE))
    for table, file in ("--dynamic", f"lib{name}.so.1"), ("--extern-only", f"lib{name}.a"):
        listing = run(["nm", "--defined-only", table, libraries / file])
        assert set(re.findall(r"^\w+ [^A] ([^@\s]+)", listing, re.MULTILINE)) == declared


def test_only_the_second_library_needs_dpdk(libraries):
    plain, dpdk = (run(["readelf", "--dynamic", libraries / f"lib{name}.so"]) for name in FLAVOURS)
    assert "soname: [libmillrace.so.1]" in plain
    assert ("librte_" in plain, "liburing" in plain, "librte_eal" in dpdk) == (False, False, True)


def test_the_library_and_pkg_config_give_the_same_version(libraries):
    library = ctypes.CDLL(str(libraries / "libmillrace.so"))
    library.millrace_version.restype = ctypes.c_char_p
    described = (libraries / "pkgconfig" / "millrace.pc").read_text()
    assert f"\nVersion: {library.millrace_version().decode()}\n" in described


def test_the_header_is_plain_c(libraries):
    source = "#include <millrace.h>\nstruct millrace_record record = MILLRACE_RECORD_INIT;\n"
    source += "struct millrace_interceptor interceptor = MILLRACE_INTERCEPTOR_INIT;\n"
    compiler = ["cc", "-std=c99", *STRICT, "-fsyntax-only", "-xc", "-"]
    run([*compiler, *flags(libraries, "millrace")], stdin=source)


@pytest.mark.parametrize("linkage", ["shared", "static"])
@pytest.mark.parametrize("name", FLAVOURS)
def test_the_example_builds_and_sends(libraries, broker, client, topic, tmp_path, name, linkage):
    linking = flags(libraries, "--libs", name, *(["--static"] if linkage == "static" else []))
    if linkage == "static":
        linking = [f"-l:lib{name}.a" if flag == f"-l{name}" else flag for flag in linking]
    run(["cc", *STRICT, ROOT / "client/example/send.c", "-o", tmp_path / "send", *linking])
    env = {"LD_LIBRARY_PATH": str(libraries)} if linkage == "shared" else {}
    result = attempt([tmp_path / "send", broker.bootstrap, topic.name, "hello", "world"], env=env)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "hello: partition 0, offset 0\nworld: partition 0, offset 1\n"
    assert client.read_values(topic) == [b"hello", b"world"]
