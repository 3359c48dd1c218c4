import pytest

from krmfn import KrmError
from krmfn.core.directory import read_objects
from support.files import write


def config_map(name):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n"


def test_a_folder_yields_its_objects_and_nothing_else(tmp_path):
    files = {
        "a b/one.yml": "\ufeff" + config_map("one"),
        "two.json": '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "two"}}',
        "three.yaml": config_map("three") + "data:\n  t: |\n    {{ .Text }}\n",
        "values.yaml": "kind: DaemonSet\nreplicas: 1\n",
        "notes.yaml": "a: [\n",
        "templates/a.yaml": config_map("{{ .Release.Name }}"),
        "templates/b.yaml": "{{- if .Values.b }}\n" + config_map("b") + "{{- end }}\n",
        ".git/hidden.yaml": config_map("hidden"),
        "README.md": config_map("readme"),
    }
    found = read_objects([write(tmp_path, files), tmp_path / "two.json"])
    assert sorted(item.name for item in found) == ["one", "three", "two"]


def test_a_broken_object_is_not_passed_over(tmp_path):
    write(tmp_path, {"a.yaml": config_map("a") + "data:\n\tk: v\n"})
    with pytest.raises(KrmError, match=r"a\.yaml: line 6, column 1: a tab"):
        read_objects([tmp_path])
