import pytest
import rfc8785
from hypothesis import example, given
from hypothesis import strategies as st

from etl.core.canonical import canonical, canonical_of_valid

exact_integers = st.integers(-(2**53) + 1, 2**53 - 1)
floats = st.floats(allow_nan=False, allow_infinity=False)
decimals = st.builds(
    lambda digits, power: float(f"{digits}e{power}"), st.integers(-9999, 9999), st.integers(-12, 24)
)
keys = st.text() | st.text("a\uffff\U0001f600\ue000", max_size=3)
values = st.recursive(
    st.none() | st.booleans() | exact_integers | floats | decimals | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)


@given(values)
@example({"\uffff": 1, "\U0001f600": 2})
@example([135.0, 8.4e-6, 1e-7, 1e21, 1e20, -0.0, 1e16, 5e-324])
def test_agrees_with_rfc8785(value):
    assert canonical(value) == rfc8785.dumps(value)


@given(st.lists(floats | decimals | exact_integers, max_size=3), st.text())
def test_the_quick_path_agrees_too(numbers, text):
    spec = {"z": text, "metrics": numbers, "a_b": 1}
    assert canonical_of_valid(spec, numbers) == rfc8785.dumps(spec)


@pytest.mark.parametrize("value", [float("nan"), [float("inf")], 2**53, "\ud800", {"\ud800": 1}])
def test_refuses_what_json_cannot_hold(value):
    with pytest.raises(ValueError, match=r"not canonical|surrogate"):
        canonical(value)
