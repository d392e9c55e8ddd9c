import lodestream as ls


def test_the_package_has_the_version_of_the_command_line(cli):
    assert cli("--version").stdout.decode().split() == ["lodestream", ls.__version__]
