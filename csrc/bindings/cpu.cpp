// Reports the instruction sets that this CPU runs. Importing a module for any other would crash.
#include <Python.h>

PyMODINIT_FUNC PyInit__cpu() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_cpu", nullptr, -1};
  bool avx2 = false, avx512 = false;
#if defined(__x86_64__)
  // The build defines these: a __builtin_cpu_supports for each extension that core.cmake lists.
  avx2 = DTCORE_RUNS_avx2;
  avx512 = DTCORE_RUNS_avx512;
#endif
  PyObject* module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
  if (module) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
  if (module && PyModule_AddIntConstant(module, "level", avx2 + avx512) < 0) Py_CLEAR(module);
  return module;
}
