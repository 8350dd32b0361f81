"""What to change in a module that is rejected."""

import re

_CONSTANTS = "give the inputs' sizes and dtypes as constants"
# The first that matches a cause is its remedy, so the narrower patterns come first.
_REMEDIES = {
    r"defined outside the module": "define it in the module itself, as a constant",
    r"^passes ": "leave that argument out",
    r"JSON cannot hold|over \d+ (bits|dims)": "keep integers below 2**53 and use at most 64 dims",
    r"defines no|cannot be called bare": "define get_inputs() as a function without arguments",
    r"no tensor with a dim": "return at least one tensor that is not 0-d",
    r"may be a tensor": "return only tensors, numbers and lists of them",
    r"format lacks|needs a dtype": (
        "use torch.float16, bfloat16, float32, float64, int32, int64 or bool"
    ),
    r"default dtype": "pass dtype= to each tensor instead",
    r"iterator|generator|dict's view|uses a range": "make it a list where it is created",
    r"going through it": "loop over a copy of the dict",
    r"NumPy": "convert with int(), float() or bool(), or use math instead",
    r"steps to follow|nested over": "compute the inputs with fewer loops, calls and brackets",
    r"over [\d,]+ items": "use a shorter sequence, or create the tensor by its size",
    r"in place": "build the value in one expression, and give other code a copy",
    r"rebind any name": "import by name, and do without exec, eval and globals()",
    r"is replaced": "leave what is imported as it is",
    r"unbound|chooses by|returns by": "give the inputs the same sizes and dtypes on every path",
    r"is random|tensor's value|only running": "use a fixed size or value instead",
    r"decorator": "remove the decorator",
    r"raises an exception|^it returns$": "let the module and get_inputs() run to their end",
    r"^needs an integer": "use an integer, with // or int() if it is computed",
    r"^needs ": "give it one",
    r"^compares ": "compare numbers, strings or dtypes with their own kind, using ==",
    r"^fails": f"correct it if it fails in Python, or else {_CONSTANTS}",
    r"cannot evaluate": f"{_CONSTANTS}, and create them with calls such as torch.rand",
    r"^unpacks |arguments that do not fit": "make the number of values and names agree",
    r"mixes dtypes|in fractions": "use one dtype throughout",
    r"broadcast|not fit|negative size|dim|ind(ices|exes)|backwards|elements|lengths": (
        "correct the sizes or dims, which PyTorch would refuse too"
    ),
}


def remedy(cause: str) -> str:
    return next((text for key, text in _REMEDIES.items() if re.search(key, cause)), _CONSTANTS)
