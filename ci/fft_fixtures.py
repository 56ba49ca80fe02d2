#!/usr/bin/env python3
"""Has NumPy and SciPy write the file that gpuarray/tests/suite/fft/numpy.rs reads: arrays one after another, in the
order of the calls there. Each is stored as complex128."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.fft

PATH = Path(__file__).parent.parent / "gpuarray/tests/suite/fft/numpy.npy"


def main() -> None:
    random = np.random.RandomState(0)
    z = random.randn(5, 6) + 1j * random.randn(5, 6)
    x, fft = z.real, np.fft
    arrays: list[Any] = [z, fft.fft(z), fft.ifft(z), fft.fft(x, axis=0), fft.fft2(z), fft.ifft2(z, norm="ortho")]
    arrays += [fft.fft(z, 4, norm="forward"), fft.ifft(z, 17, norm="forward"), fft.fftn(z, (4, 8), (1, 0))]
    arrays += [fft.rfft(x), fft.rfft(x, axis=0), fft.rfft2(x, norm="ortho"), fft.rfftn(x, axes=(1, 0))]
    arrays += [fft.irfft(z), fft.irfft(z, 5), fft.irfft(z, 34), fft.irfft2(z, (5, 6))]
    arrays += [fft.hfft(z), fft.hfft(z, 5, norm="forward"), fft.ihfft(x), fft.ihfft(x, norm="ortho")]
    arrays += [scipy.fft.hfft2(z, (5, 6)), scipy.fft.ihfft2(x)]
    arrays += [fft.fftshift(z), fft.ifftshift(z), fft.fftshift(z, 0), fft.ifftshift(z, 0)]
    arrays += [frequencies(n, 0.3) for n in (1, 6, 7) for frequencies in (fft.fftfreq, fft.rfftfreq)]
    with open(PATH, "wb") as file:
        for array in arrays:
            np.save(file, np.asarray(array, np.complex128))


if __name__ == "__main__":
    main()
