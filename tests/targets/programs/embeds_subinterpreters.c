/* Makes its states on the main thread, and lends them to workers. One guest calls its host back. */
#include <Python.h>
#include <pthread.h>

#include "burn.h"

#define BURN_SCRIPT                                                                                \
    "import time\n"                                                                                \
    "def burn():\n"                                                                                \
    "    end = time.thread_time() + 0.1\n"                                                         \
    "    while time.thread_time() < end: sum(range(20000))\n"

static PyThreadState *host, *guest;

struct job {
    PyThreadState *state;
    const char *script;
};

static KEEP void *work(void *argument)
{
    const struct job *job = argument;
    PyEval_RestoreThread(job->state);
    if (PyRun_SimpleString(job->script))
        exit(1);
    PyEval_SaveThread();
    return NULL;
}

static KEEP void native_work(void)
{
    BURN(100);
}

static KEEP void lend(PyThreadState *state, const char *script)
{
    pthread_t worker;
    pthread_create(&worker, NULL, work, &(struct job){state, script});
    native_work();
    pthread_join(worker, NULL);
}

static KEEP PyObject *cross(PyObject *module, PyObject *script)
{
    (void)module;
    const char *text = PyUnicode_AsUTF8(script);
    PyThreadState *from = PyEval_SaveThread();
    work(&(struct job){from == host ? guest : host, text});
    PyEval_RestoreThread(from);
    Py_RETURN_NONE;
}

static void prepare(void)
{
    static PyMethodDef methods[] = {{"cross", cross, METH_O, NULL}, {0}};
    if (PyModule_AddFunctions(PyImport_AddModule("__main__"), methods) ||
        PyRun_SimpleString(BURN_SCRIPT))
        exit(1);
}

int main(void)
{
    Py_Initialize();
    prepare();
    host = PyEval_SaveThread();
    lend(host, "def lent_host(): burn()\nlent_host()");

    PyEval_RestoreThread(host);
#if PY_VERSION_HEX >= 0x030c0000
    const PyInterpreterConfig config = {.check_multi_interp_extensions = 1,
                                        .gil = PyInterpreterConfig_OWN_GIL};
    Py_NewInterpreterFromConfig(&guest, &config);
#else
    guest = Py_NewInterpreter();
#endif
    prepare();
    PyEval_SaveThread();
    lend(guest, "def lent_guest(): burn()\nlent_guest()");

    work(&(struct job){guest, "def in_guest(): cross('called_back()')"});
    work(&(struct job){host, "def called_back(): burn()\n"
                             "def in_host(): cross('in_guest()')\n"
                             "in_host()"});
    _exit(0);
}
