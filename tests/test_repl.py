"""A long day in one process: memory, Ctrl-C, threads, and the order of calls."""

import gc
import linecache
import random
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import symloss as sl
from symloss.export.arrays.terms import Term
from tests.caches import forget, module_caches

POINTS = np.array([[0.2, 0.3, 0.5], [0, 0.25, 0.75], [1 - 2e-9, 1e-9, 1e-9], [0, 0, 1]])

# Each of these takes one of a fixed few arguments.
FINITE_CACHES = {"_lexer", "_parser", "grid", "_statements", "_derivatives", "_product"}
FINITE_CACHES |= {"_float_function", "_precise_function", "flint"}

JOBS = {
    "loss": lambda: sl.from_risk("(1 - sum(p^a))/(a - 1)", where="a > 0").subs(a=1).latex(),
    "antipolar": lambda: str(sl.from_risk("1 - sum(p^2)").antipolar()),
    "m-sum": lambda: str(sl.m_sum("sqrt(p1 p2)", [sl.brier(), sl.log_loss()]).normalisation),
    "digits": lambda: str(sl.log_loss().antipolar().homogenised([1, 2, 4]).evalf(40)),
    "export": lambda: sl.log_loss().antipolar().to_numpy()(POINTS).tolist(),
    "weight": lambda: str(sl.from_weight("1/sqrt(p (1 - p))")),
    "margin": lambda: str(sl.margin_bound("exp(-v)").psi),
    "polyhedral": lambda: str(sl.regret_bound(sl.targets.abstain(3), sl.surrogates.bep(3))),
}
EXPORTED = {
    "closed": lambda: sl.tsallis("1/2"),
    "sorted": lambda: sl.brier().antipolar(),
    "root": lambda: sl.log_loss().antipolar(),
    "program": lambda: sl.from_risk("sum(sin(pi p)) + sqrt(p1 p2)", n=3).antipolar(),
}


def test_no_cache_can_grow_without_bound():
    unbounded = {c.__name__ for c in module_caches() if c.cache_info().maxsize is None}
    assert unbounded <= FINITE_CACHES


def test_derivations_leave_nothing_behind_but_caches():
    def objects_after(heights):
        for height in heights:
            loss = sl.from_risk(f"{height} - sum(p^2)").normalised()
            loss.latex(), loss([1, 0, 0]), loss.to_numpy()(POINTS)
        del loss
        forget()
        gc.collect()
        return np.array([len(gc.get_objects()), len(Term._known), len(linecache.cache)])

    # What is built only once must be there before the count, whatever other tests have cached.
    objects_after(range(30, 50))
    before = objects_after(range(2, 5))
    assert (objects_after(range(5, 25)) - before < [100, 1, 1]).all()


def test_a_dropped_function_is_freed():
    function = sl.log_loss().antipolar().to_numpy()
    function(POINTS)
    reference = weakref.ref(function)
    del function
    gc.collect()
    assert reference() is None


def test_results_do_not_depend_on_what_was_derived_before():
    alone = {}
    for name, job in JOBS.items():
        forget()
        alone[name] = job()
    forget()
    assert {name: JOBS[name]() for name in reversed(JOBS)} == alone


@pytest.mark.parametrize("digits", [5, 60])
def test_results_neither_depend_on_nor_change_the_precision_of_mpmath(digits):
    usual = {name: job() for name, job in JOBS.items()}
    forget()
    with mpmath.workdps(digits):
        assert {name: job() for name, job in JOBS.items()} == usual
        assert mpmath.mp.dps == digits


def calls_made(job, stop_at=None):
    """Run a job, and press Ctrl-C as one of its calls starts, which is when Python looks for it."""
    count = 0

    def watch(frame, event, _):
        nonlocal count
        count += event == "call"
        if count == stop_at:
            raise KeyboardInterrupt

    sys.setprofile(watch)
    try:
        job()
    finally:
        sys.setprofile(None)
    return count


def interrupted(job, stop_at):
    """Return the interrupt, for the caller to hold on to its frames as a REPL does."""
    try:
        calls_made(job, stop_at)
    except KeyboardInterrupt as interrupt:
        return interrupt
    return None


# Python discards an interrupt that lands in a generator as it is being closed.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", JOBS)
def test_an_interrupted_job_can_be_run_again(name, trials=4):
    job, rng, errors = JOBS[name], random.Random(name), np.geterr()
    expected = job()
    forget()
    calls, held = calls_made(job), []
    for _ in range(trials):
        forget()
        held.append(interrupted(job, rng.randrange(1, calls)))
        assert job() == expected
        assert (mpmath.mp.prec, np.geterr()) == (53, errors)
    assert any(held)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", EXPORTED)
def test_an_interrupted_function_can_be_called_again_from_another_thread(name, trials=4):
    loss, rng = EXPORTED[name](), random.Random(name)
    expected = loss.to_numpy()(POINTS)
    counted = fresh_function(loss)
    calls, held = calls_made(lambda: counted(POINTS)), []
    for _ in range(trials):
        function = fresh_function(loss)
        held.append(interrupted(lambda f=function: f(POINTS), rng.randrange(1, calls)))
        with ThreadPoolExecutor(1) as pool:
            assert_array_equal(pool.submit(function, POINTS).result(), expected)
    assert any(held)


def fresh_function(loss):
    """Return an export that has never been called, and so has yet to make its kernels."""
    function = loss.to_numpy()
    return type(function)(function.definition)


@contextmanager
def threads_switching_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            yield pool
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("name", EXPORTED)
def test_threads_can_share_a_function_from_its_first_call(name):
    loss = EXPORTED[name]()
    batches = [np.roll(POINTS, k, axis=0) * (1 + k) for k in range(4)]
    function = fresh_function(loss)
    with threads_switching_often() as pool:
        together = list(pool.map(function, batches))
    assert_array_equal(together, [function(batch) for batch in batches])
    assert mpmath.mp.prec == 53


@pytest.mark.parametrize("backend", ["numpy", "numba", "torch"])
@pytest.mark.parametrize("name", EXPORTED)
def test_a_function_leaves_its_input_alone(name, backend):
    library = pytest.importorskip(backend)
    given = [np.vstack([3 * POINTS, [-0.0, 1, 1]]), np.array([0, 1, 2, 0, 1])]
    arrays = [array.copy() for array in given]
    inputs = map(library.from_numpy, arrays) if backend == "torch" else arrays
    result = getattr(EXPORTED[name](), f"to_{backend}")()(*inputs)
    assert [array.tobytes() for array in arrays] == [array.tobytes() for array in given]
    assert not np.shares_memory(np.asarray(result), arrays[0])
