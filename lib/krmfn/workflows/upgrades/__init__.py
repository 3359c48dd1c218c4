"""`krmfn upgrades --apply`: choosing newer versions, and editing the lines that decide them."""
