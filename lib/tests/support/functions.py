"""krmfn's own functions, for the tests that hold for all of them."""

from support.hosts import ROOT

FOLDERS = {
    file.parent.name.replace("_", "-"): file.parent
    for file in sorted(ROOT.glob("functions/krmfn_functions/*/function.py"))
}
