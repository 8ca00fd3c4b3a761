from dataclasses import replace

import pytest

from partcnv_cli.errors import InputError
from partcnv_cli.karyotype.earlier import with_earlier
from partcnv_cli.karyotype.sought import make_hypothesis


def followed(earlier, now, found=()):
    """As if every change of the karyotype `earlier` was detected, and some of them unasked."""
    then = make_hypothesis(earlier)
    changes = (
        replace(each, earlier=True, iscn="" if each.id in found else each.iscn)
        for each in then.aberrations
    )
    clones = (replace(each, earlier=True, fraction=None) for each in then.clones)
    then = replace(then, aberrations=tuple(changes), clones=tuple(clones))
    return with_earlier(make_hypothesis(now), then)


def clones(hypothesis):
    return [(each.id, set(each.steps), each.fraction) for each in hypothesis.clones]


def test_clones_keep_their_names_whatever_the_new_karyotypes_order():
    both = followed("45,XX,-7[5]/46,idem,+8[5]", "47,XX,+21[2]/46,XX,-7,+8[3]/46,XX[5]")
    assert clones(both) == [
        ("clone_1", {"loss_7"}, None),
        ("clone_2", {"loss_7", "gain_8"}, 0.3),
        ("clone_3", {"gain_21"}, 0.2),
    ]
    assert [each.earlier for each in both.clones] == [True, True, False]
    assert [each.earlier for each in both.aberrations] == [True, True, False]


@pytest.mark.parametrize("now", [None, "46,XX[20]", "//46,XY[20]"])
def test_a_normal_karyotype_takes_nothing_away(now):
    both = followed("45,XX,-7[5]", now)
    assert (clones(both), both.sex) == ([("clone_1", {"loss_7"}, None)], "female")
    assert both.donor_sex == ("male" if now == "//46,XY[20]" else None)


def test_a_written_subclone_inherits_what_the_cells_showed_in_its_stemline():
    both = followed("46,XX,-7,+8[5]", "45,XX,-7[5]/46,idem,+21[5]", found=["gain_8"])
    assert clones(both) == [
        ("clone_1", {"loss_7", "gain_8"}, 0.5),
        ("clone_2", {"loss_7", "gain_8", "gain_21"}, 0.5),
    ]


@pytest.mark.parametrize(
    ("earlier", "now", "changes"),
    [
        ("46,XX,del(5)(q14q32)", "46,XX,del(5)(q13q33)", 1),
        ("46,XX,del(7)(q11.2)", "45,XX,-7", 2),
        ("46,XX,del(13)(q11q34)", "45,XX,-13", 1),
        ("47,XX,+8", "45,XX,-8", 2),
    ],
)
def test_a_change_is_known_again_by_its_place(earlier, now, changes):
    both = followed(earlier, now)
    assert len(both.aberrations) == len(both.clones) == changes
    assert both.aberrations[0].region == make_hypothesis(earlier).aberrations[0].region


def test_a_karyotype_of_the_other_sex_is_refused_unless_it_is_the_donors():
    for now in ("46,XX[20]", "46,XX[5]//46,XY[15]"):
        with pytest.raises(InputError, match=r"karyotype is female.*was male.*//46,XX"):
            followed("45,X,-Y[5]", now)
    both = followed("45,X,-Y[5]//46,XX[15]", "46,XX[20]")
    assert (both.sex, both.donor_sex) == ("male", "female")
    assert "as the donor is" in both.cautions[0]
