"""The ways in which people and programs write "no value", in lower case."""

ERROR_CELLS = frozenset({"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"})
MISSING_CATEGORIES = ERROR_CELLS | {"", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n"}
# These can be real categories, as "-" is beside "+", but never numbers. "ND" is absent: it may mean "not detected".
MISSING_NUMBERS = MISSING_CATEGORIES | {"-", "--", "–", "—", "?", "..", "none", "missing", "unknown"}
