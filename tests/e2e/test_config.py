"""`millrace config`."""

from tools.process import attempt
from tools.project import ROOT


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
