"""A program that makes sockets in other network namespaces. ``network_namespace`` starts it.

Only a process without threads can enter a namespace, and it cannot come back. So this one stays
small, and forks for each socket. It ends when the hub's end of its input closes.
"""

import ctypes
import fcntl
import os
import signal
import socket

NS_GET_USERNS = 0xB701


def send_socket(libc: ctypes.CDLL, family: int, namespace: int, reply: socket.socket) -> None:
    libc.setns(fcntl.ioctl(namespace, NS_GET_USERNS), 0)  # fails if we are there already
    if libc.setns(namespace, 0):
        reply.send(os.strerror(ctypes.get_errno()).encode())
        return
    with socket.socket(family) as made:
        socket.send_fds(reply, [b"made"], [made.fileno()])


def serve() -> None:
    libc, requests = ctypes.CDLL(None, use_errno=True), socket.socket(fileno=0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        family, descriptors, *_ = socket.recv_fds(requests, 1, 2)
        if not family:
            return
        namespace, reply = descriptors
        if not os.fork():
            try:
                send_socket(libc, family[0], namespace, socket.socket(fileno=reply))
            finally:
                os._exit(0)
        os.close(namespace)
        os.close(reply)


if __name__ == "__main__" and not os.fork():  # so that no event loop has to wait for it
    serve()
