"""A file that holds one karyotype."""

import pytest

from partcnv_cli.errors import InputError
from partcnv_cli.karyotype.reading import karyotype_in_file
from partcnv_cli.karyotype.sought import make_hypothesis


def test_a_file_may_wrap_its_karyotype(tmp_path):
    path = tmp_path / "karyotype.txt"
    path.write_bytes(b"\xef\xbb\xbf\r\n46,XY,-7,\r\n+8[5]/\r\n46,XY[15]\r\n\r\n")
    found = make_hypothesis(karyotype_in_file(path))
    assert (found.metaphases, set(found.clones[0].steps)) == (20, {"loss_7", "gain_8"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"45,XY,-7[5]\n47,XY,+8[9]\n", "2 karyotypes"),
        (b"45,XY,-7[5]\n47XY,+8[9]\n", "2 karyotypes"),
        (b"45,XY,-7\n+8\n", "2 karyotypes"),
        (b" \n", "empty"),
        ("45,XY,-7".encode("utf-16"), "UTF-8"),
        (b"47,XY,+8[5]/" * 5000, "too long"),
    ],
    ids=["two", "two with a slip", "two without counts", "empty", "UTF-16", "long"],
)
def test_a_file_without_exactly_one_karyotype(tmp_path, content, message):
    path = tmp_path / "karyotype.txt"
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        karyotype_in_file(path)
