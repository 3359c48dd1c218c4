import pytest

from krmfn.kube.images import Reference, canonical, familiar

SHA512 = "sha512:" + "ab" * 64


@pytest.mark.parametrize(
    ("text", "parts", "is_valid"),
    [
        ("nginx", ("nginx", "", ""), True),
        ("host:5000", ("host", "5000", ""), True),
        ("host:5000/a/b", ("host:5000/a/b", "", ""), True),
        ("[::1]:5000/a:1", ("[::1]:5000/a", "1", ""), True),
        (f"h.io:5000/a__b:1.10@{SHA512}", ("h.io:5000/a__b", "1.10", SHA512), True),
        (f"a@{SHA512}", ("a", "", SHA512), True),
        ("${registry:=h.io/x}/a:${tag:=1}", ("${registry:=h.io/x}/a", "${tag:=1}", ""), True),
        ("a@sha256:abc", ("a", "", "sha256:abc"), False),
        ("IMAGE", ("IMAGE", "", ""), False),
        ("a:-s", ("a", "-s", ""), False),
        ("a:1:2", ("a", "1:2", ""), False),
    ],
)
def test_parsing(text, parts, is_valid):
    image = Reference.parse(text)
    assert (image, str(image), image.is_valid) == (parts, text, is_valid)


@pytest.mark.parametrize(
    ("name", "full", "short"),
    [
        ("nginx", "docker.io/library/nginx", "nginx"),
        ("library/nginx", "docker.io/library/nginx", "nginx"),
        ("index.docker.io/nginx", "docker.io/library/nginx", "nginx"),
        ("bitnami/redis", "docker.io/bitnami/redis", "bitnami/redis"),
        ("docker.io/library/a/b", "docker.io/library/a/b", "library/a/b"),
        ("docker.io/a.b/c", "docker.io/a.b/c", "docker.io/a.b/c"),
        ("localhost/a", "localhost/a", "localhost/a"),
        ("${registry}/a", "${registry}/a", "${registry}/a"),
        ("${image}", "${image}", "${image}"),
    ],
)
def test_spellings(name, full, short):
    assert (canonical(name), familiar(name)) == (full, short)
