/* Runs a script that calls back into the program. */
#include <Python.h>

#include "burn.h"

static KEEP void host_work(void)
{
    BURN(200);
}

static PyObject *host_service(PyObject *self, PyObject *unused)
{
    (void)self, (void)unused;
    host_work();
    Py_RETURN_NONE;
}

static KEEP int run_plugin(void)
{
    static PyMethodDef methods[] = {{"service", host_service, METH_NOARGS, NULL}, {0}};
    return PyModule_AddFunctions(PyImport_AddModule("__main__"), methods) ||
           PyRun_SimpleString("def plugin(): service()\nplugin()");
}

int main(void)
{
    Py_Initialize();
    return run_plugin();
}
