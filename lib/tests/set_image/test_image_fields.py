from krmfn.kube.image_fields import images_in
from support.images import pod, release, thing


def test_an_object_names_images_in_its_pods_and_known_fields_but_not_in_helm_values():
    spec = {"image": "a", "thanos": {"image": "b"}, "containers": [{"image": "c"}, {"name": "d"}]}
    assert sorted(images_in(thing("monitoring.coreos.com/v1", "Prometheus", spec=spec))) == [*"abc"]
    assert list(images_in(pod("a:1", ""))) == ["a:1"]
    assert list(images_in(release(values=spec))) == []
