"""What the programs call each column, or each key of a VCF, and the words for a state."""

import re

# As `column_key` writes them, with or without any _. Of several of one row, the first is read.
COLUMN_NAMES = {
    "sample": "sample sample_id sample_name tumor_sample_barcode file id",
    "chromosome": "chromosome chrom chr contig seqnames",
    "start": "start start_pos loc_start seg_start chromstart start_position min",
    "end": "end end_pos loc_end seg_end chromend end_position stop max",
    "location": "full_location location microarray_nomenclature",
    "copies": "cn tcn_em tcn corrected_copy_number copy_number cn_state cnt total_cn",
    "major": "nmajor cn1 major_cn majorallelecopynumber",
    "minor": "nminor cn2 minor_cn minorallelecopynumber minoralleleploidy lcn_em lcn mcn",
    "state": "cnv_state_post cnv_state type corrected_call call state svtype",
    "log_ratio": "log2 mean_log2_copy_ratio log2_copy_ratio_posterior_50 segment_mean seg_mean"
    " cnlr_median seg_median_logr median_log2ratio mean_log2ratio log2_ratio logr seg_cn",
    "share": "cf_em cf",  # of all the cells, not of the tumour's
}
KNOWN = frozenset(
    name for names in COLUMN_NAMES.values() for name in names.replace("_", "").split()
)
# IGV and GISTIC go by position, whatever the header says. The log ratio is last.
BY_POSITION = ("sample", "chromosome", "start", "end")

# The first that fits. An LOH with other copies, as in DUP-LOH, is that gain or loss.
STATES = {
    "gain": re.compile(r"\+|.*(gain|dup|amp).*"),
    "loss": re.compile(r"-|.*(loss(?! of het)|del).*|hetd|homd|hemizyg"),
    "loh": re.compile(r".*(loh|loss of het).*"),
    "neutral": re.compile(r"0|neu(tr?|tral)?|normal|ref"),
}


def state_of(word: str) -> str | None:
    # A spreadsheet needs an apostrophe before a bare + or -.
    word = word.casefold().lstrip("'").replace("−", "-")
    return next((state for state, pattern in STATES.items() if pattern.fullmatch(word)), None)


def roles_of(keys: list[str]) -> dict[str, str]:
    """Each row of `COLUMN_NAMES` -> the file's column for it."""
    spelt = {key.replace("_", ""): key for key in reversed(keys)}
    roles = {
        role: found[0]
        for role, names in COLUMN_NAMES.items()
        if (found := [spelt[name] for name in names.replace("_", "").split() if name in spelt])
    }
    # Numbat's `sample` numbers the pools of one tumour's cells. A later `id` numbers the segments.
    if "cnv_state" in keys or (roles.get("sample") == "id" and keys[0] != "id"):
        roles.pop("sample", None)
    return roles
