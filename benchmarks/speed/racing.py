"""Jobs that call the same method on each library's model.

``makers`` holds, by the library's name, a function that makes an unfitted model.
"""

from functools import cache, partial

from benchmarks.speed.measuring import Job


def fitted(maker, *data):
    (model := maker()).fit(*data)
    return model


def fit_job(name, sizes, makers, make_data):
    def make(size):
        data = make_data(size)
        return {library: partial(fitted, maker, *data) for library, maker in makers.items()}

    return Job(name, sizes, make)


def method_job(name, sizes, makers, make_data, training_size, method="predict"):
    models = cache(lambda: {n: fitted(m, *make_data(training_size)) for n, m in makers.items()})

    def make(size):
        X = make_data(size)[0]
        return {library: partial(getattr(model, method), X) for library, model in models().items()}

    return Job(name, sizes, make)
