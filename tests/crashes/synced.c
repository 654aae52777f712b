/* With LD_PRELOAD, keeps in the folder $SYNCED what each file held when it was last synced.
   A copy is named for its inode, and a link to the file keeps that number from being reused. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int fsync(int file) {
    char self[64], pin[4096], draft[4096], kept[4096], chunk[65536];
    const char *folder = getenv("SYNCED");
    struct stat facts;
    if (fstat(file, &facts)) return -1;
    if (!S_ISREG(facts.st_mode)) return 0;

    unsigned long inode = facts.st_ino;
    snprintf(self, sizeof self, "/proc/self/fd/%d", file);
    snprintf(pin, sizeof pin, "%s/%lu.pin", folder, inode);
    snprintf(draft, sizeof draft, "%s/%lu.draft", folder, inode);
    snprintf(kept, sizeof kept, "%s/%lu", folder, inode);
    linkat(AT_FDCWD, self, AT_FDCWD, pin, AT_SYMLINK_FOLLOW);

    /* Closing a second descriptor would drop SQLite's locks, so one is opened only if need be. */
    int source = (fcntl(file, F_GETFL) & O_ACCMODE) == O_WRONLY ? open(self, O_RDONLY) : file;
    int copy = open(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    ssize_t count;
    for (off_t at = 0; (count = pread(source, chunk, sizeof chunk, at)) > 0; at += count)
        if (write(copy, chunk, count) != count) abort();
    if (source != file) close(source);
    close(copy);
    return rename(draft, kept);
}

int fdatasync(int file) { return fsync(file); }
