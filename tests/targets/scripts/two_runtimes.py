"""two_runtimes.py LIBPYTHON LIBRUBY: Python calls Ruby, which calls back; a copy is idle."""
import ctypes
import sys
import time


def burn():
    end = time.process_time() + 0.15
    while time.process_time() < end:
        sum(range(20000))


def before_loading():
    burn()


def after_loading():
    burn()


@ctypes.CFUNCTYPE(None)
def called_back():
    burn()


def through_ruby(ruby):
    ruby.ruby_init()
    ruby.rb_define_global_function(b"call_python", called_back, 0)
    ruby.rb_eval_string(b"def in_ruby; call_python; end; in_ruby")


before_loading()
ctypes.CDLL(sys.argv[1])
after_loading()
through_ruby(ctypes.PyDLL(sys.argv[2]))
