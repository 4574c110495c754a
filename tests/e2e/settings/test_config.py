"""`millrace config`."""

import re

import pytest

from tools.process import attempt
from tools.project import ROOT


def write_secret(folder):
    (folder / "secret").touch(mode=0o600)
    (folder / "secret").write_text("sixteen characters")


def test_the_settings_page_is_what_the_tables_say(binary):
    printed = attempt([binary, "config", "reference"]).stdout
    assert printed == (ROOT / "docs" / "settings.md").read_text()


def test_check_reads_the_overrides_and_the_nic_file(binary, tmp_path):
    settings, nic = tmp_path / "server.properties", tmp_path / "nic.ini"
    settings.write_text(f"log.dirs={tmp_path}/data\nnode.id=3\n")
    nic.write_text("[runtime]\npoll = sometimes\n")
    command = [binary, "config", "--set", "node.id=5", "check", f"--config={settings}"]

    assert attempt(command).stdout.splitlines()[1].split() == ["node", "5"]
    assert not (tmp_path / "data").exists()
    refusal = attempt([*command, "--set", f"nic.config={nic}"])
    assert refusal.returncode == 1
    assert f"{nic}:2" in refusal.stderr


def test_check_names_every_bad_line_once(binary, tmp_path):
    lines = ["zookeeper.connect=zk:2181", "log.retention.ms=x", "node.id=1", "num.partitions=0"]
    (tmp_path / "s").write_text("\n".join([*lines, "ssl.provider=Own"]))
    result = attempt([binary, "config", "check", "-c", "s"], cwd=tmp_path)
    assert result.returncode == 1
    assert sorted(re.findall(r"^millrace: s:(\d): (\S+):", result.stderr, re.MULTILINE)) == [
        ("1", "zookeeper.connect"),
        ("2", "log.retention.ms"),
        ("4", "num.partitions"),
        ("5", "ssl.provider"),
    ]


@pytest.mark.parametrize("command", ["config check", "serve", "nic check"])
def test_a_missing_nic_file_is_blamed_on_its_setting(binary, tmp_path, command):
    (tmp_path / "s").write_text("log.dirs=data\nnic.config=absent.ini")
    result = attempt([binary, *command.split(), "-c", "s"], cwd=tmp_path, timeout=60)
    assert result.returncode == 1
    assert "s:2: nic.config: cannot open absent.ini" in result.stderr


@pytest.mark.parametrize(
    ("settings", "nic", "cause"),
    [
        ("", "[port a]\ndevice = tap:a\naddress = 192.0.2.5/24", "no listener has the address"),
        ("", "[runtime]\nalways_cross = true", "at least two shards"),
        (
            "listeners=SSL://localhost:0\nssl.keystore.location=nic.ini",
            "[runtime]",
            "ssl.keystore.location",
        ),
        (
            "listeners=SASL_PLAINTEXT://localhost:0\nsasl.enabled.mechanisms=PLAIN\n"
            'listener.name.sasl_plaintext.plain.sasl.jaas.config=Module required user_a="b',
            "[runtime]",
            "sasl.jaas.config",
        ),
        ("http.listener=:9092", "[runtime]", ":3: http.listener: port 9092 is also in listeners"),
        (
            "http.listener=127.0.0.1:9876\nnamesrv.listener=:9876",
            "[runtime]",
            "port 9876 is also in namesrv.listener",
        ),
        (
            "controller.quorum.voters=1@127.0.0.1:9092\ncluster.secret.file=secret",
            "[runtime]",
            "controller.quorum.voters: port 9092 is also in listeners",
        ),
    ],
    ids=["idle port", "shards", "key store", "JAAS", "HTTP port", "name port", "voter port"],
)
def test_check_refuses_as_serve_does(binary, tmp_path, settings, nic, cause):
    (tmp_path / "nic.ini").write_text(nic)
    write_secret(tmp_path)
    (tmp_path / "server.properties").write_text(f"log.dirs=data\nnic.config=nic.ini\n{settings}")
    checked, served = (
        attempt([binary, *command, "-c", "server.properties"], cwd=tmp_path, timeout=60)
        for command in (["config", "check"], ["serve"])
    )
    assert (checked.returncode, served.returncode) == (1, 1)
    assert cause in checked.stderr
    assert checked.stderr == served.stderr
    assert not (tmp_path / "data").exists()


def test_the_packaged_settings_are_valid_with_every_example_turned_on(binary, tmp_path):
    text = (ROOT / "packaging/server.properties").read_text()
    write_secret(tmp_path)
    (tmp_path / "nic.ini").write_text("[runtime]")
    for variant in (text, re.sub(r"^#(?=\w)", "", text, flags=re.MULTILINE)):
        stdin = variant.replace("/etc/millrace", str(tmp_path))
        result = attempt([binary, "config", "check", "-c", "/dev/stdin"], stdin=stdin)
        assert (result.returncode, result.stderr) == (0, "")
