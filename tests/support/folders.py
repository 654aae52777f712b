import stat


def state_of(folder):
    """The mode and the content of all that it holds."""
    state = {}
    for path in sorted([folder, *folder.rglob("*")]):
        mode = path.lstat().st_mode
        content = path.read_bytes() if stat.S_ISREG(mode) else path.is_symlink() and path.readlink()
        state[str(path.relative_to(folder))] = stat.filemode(mode), content
    return state
