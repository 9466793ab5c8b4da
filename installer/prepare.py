"""The last step of installing, on the user's computer: compile everything, then test it.

numba's cache is good only for the processor and the files that made it, so it cannot be shipped.
"""

import compileall
import sysconfig

if __name__ == "__main__":
    print("Compiling Python's files...", flush=True)
    compileall.compile_dir(sysconfig.get_path("stdlib"), quiet=2, workers=0)

    from longsurv import api

    print("Compiling the numerical kernels for this processor...", flush=True)
    api.warm_up()
    print("Running the self-test...", flush=True)
    checkup = api.doctor()
    if not checkup.passed:
        print(api.as_text(checkup.report))
    raise SystemExit(not checkup.passed)
