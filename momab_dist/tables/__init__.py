"""Users' data files: the bytes (`source`), read into `columns` (`formats`), then arranged (`layouts`)."""
