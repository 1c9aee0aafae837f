"""A terminal in tmux."""
import re
import shlex

from harness import wait_for


class Terminal:
    def __init__(self, sprof):
        self.sprof = sprof
        self.screen = ""

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", "socket", *arguments]
        return self.sprof.finish(self.sprof.spawn(*command)).stdout

    def start(self, *arguments, prefix="", tall=False):
        """`tall` is for finding a caller's row, which stray kernel functions would push down."""
        rows = 300 if tall else 24
        self.tmux("new", "-d", "-x", 80, "-y", rows, "env LC_ALL=C.UTF-8 PS1='$ ' bash --norc")
        self.send(f"{prefix} {shlex.join(map(str, [self.sprof.path, *arguments]))}", "Enter")

    def send(self, *keys):
        for key in keys:
            self.tmux("send-keys", "--", key)

    def shows(self, pattern, *flags):
        def matches():
            self.screen = self.tmux("capture-pane", "-p", *flags)
            return re.search(pattern, self.screen, re.M)
        try:
            return wait_for(matches, pattern)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.screen}") from None

    def program_pid(self):
        shell = self.tmux("display", "-p", "#{pane_pid}").strip()
        with open(f"/proc/{shell}/task/{shell}/children") as children:
            return int(children.read())

    def check_restored(self, status):
        modes = "#{alternate_on}#{mouse_any_flag}#{cursor_flag}"
        wait_for(lambda: self.tmux("display", "-p", modes) == "001\n", "the usual screen")
        self.send("echo status $? $(stty -a | grep -owE -- '-?(icanon|echo)')", "Enter")
        self.shows(f"^status {status} icanon echo$")
