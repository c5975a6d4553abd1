"""Numba's pages of error, cut down to the user's line and the cause."""

import re
from pathlib import Path

from momab_dist.user_code import UserCode, quote

_PLACE = re.compile(r'File "([^"]+)", line (\d+)|(?:During: .* at|Raised from) (\S.*) \((\d+)\)')
_NOISE = ("Failed in", "During:", "Internal error", "Enable logging", "Pass ", "Traceback", "Resolution fail")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_JARGON = {
    r"Literal\[(\w+)\]\([^()]*\)": r"\1",
    r"lanes of pulls\^[-\d.]+": "lanes",
    r"Module\(<module '([\w.]+)'.*?>\)": r"module \1",
    r"\b(\w+)_[0-9a-f]{16}\b": r"\1",
    r" Raised from .*": "",
    r"'NoneType' object has no attribute 'args'": "an operator such as *= cannot put fractions into integers",
    r"Untyped global name ('\w+').*": r"compiled code cannot use \1",
    r"Unknown attribute ('\w+') of type ": r"compiled code has no \1 in ",
}
_HINTS = {
    r"\(mask\)|convert mask|cast mask": (
        "this code runs on 32 runs at once: write np.where(condition, a, b) for `if`, "
        "and & | ~ for and, or, not"
    ),
    r" in Arm\(": "an arm has mean, pulls, variance and sigma",
    r"(set|add_at).*\(readonly": "that array is read-only: declare what a run keeps with State(...)",
    r"[gs]etitem\(.*array\([^)]*\), float64": "an index cannot be a float, as pulls are: use int()",
    r"'super'": "compiled code has no super(): put the shared part in a method with another name",
    r"\b(min|max|mean|var|std|all|any)\(.*array.*axis": "a reduction takes one `axis`, and `keepdims=True`",
    r"\bnone\)|none to lanes": "does the method return a value?",
    r"lanes": "lanes take arithmetic and NumPy's elementwise functions; a Policy can use arrays and `if`",
    r"cannot (use '|compile)|has no '|nsupported": (
        "compiled code can use numbers, arrays and most of NumPy; "
        "a Policy with compile=False in its class line can use anything"
    ),
}


def explain(owner: type, method: str, error: Exception) -> str:
    """What to tell the user when compiling `method`, for a frame that holds their class, has failed."""
    text = _COLOUR.sub("", str(error))
    cause = _cause(text) or type(error).__name__
    hint = next((f"\n  hint: {hint}" for pattern, hint in _HINTS.items() if re.search(pattern, cause)), "")
    return (
        f"{quote(*_place(owner, method, text), f'{owner.__name__} does not compile')}\n  {cause[:300]}{hint}"
    )


def _cause(text: str) -> str:
    lines = [line.strip(" -") for line in text.splitlines()]
    cause = next((line for line in lines if line and not line.startswith(_NOISE)), "")
    if cause.startswith("No implementation") and (call := re.search(r">>> (.*)", text)):
        cause = f"cannot compile {call[1]}"
    if ours := re.search(r"TypingError: (compiled code .*)", text):
        cause = ours[1]
    for pattern, plain in _JARGON.items():
        cause = re.sub(pattern, plain, cause)
    return cause


def _place(owner: type, method: str, text: str) -> tuple[str, int]:
    """The innermost line of the user's that the error names, or else where their method starts."""
    written = UserCode(owner)
    methods, codes = written.methods, [function.__code__ for function in written.functions()]
    files = {Path(code.co_filename).resolve(): code.co_filename for code in codes}
    for match in _PLACE.finditer(text):
        if file := files.get(Path(match[1] or match[3]).resolve()):
            return file, int(match[2] or match[4])
    names = [method, "index", *methods]
    code = next((methods[name].__code__ for name in names if name in methods), None)
    return (code.co_filename, code.co_firstlineno) if code else (owner.__module__, 1)
