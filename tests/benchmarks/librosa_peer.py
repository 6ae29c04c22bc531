"""What a librosa user would write: the paper's 46 statistics from one shared spectrogram, and an indexer.

python -m tests.benchmarks.librosa_peer FOLDER
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import librosa
import numpy as np

RATE, WINDOW, HOP, SHORTEST = 16000, 640, 320, 8


def _entropy(energies):
    parts = energies[: len(energies) // 10 * 10].reshape(10, -1, energies.shape[1]).sum(axis=1)
    shares = librosa.util.normalize(parts, norm=1)
    return -(shares * np.log2(shares + 1e-12)).sum(axis=0)


def statistics(samples, rate, *, lean=False):
    """Means and deviations of the 23 features, on frames of 40 ms every 20 ms.

    ``lean`` keeps the 18 that are cheapest: no entropies, flux, harmonic ratio or pitch.
    """
    samples = librosa.resample(samples, orig_sr=rate, target_sr=RATE)
    framing = {"frame_length": WINDOW, "hop_length": HOP}
    spectra = np.abs(librosa.stft(samples, n_fft=WINDOW, hop_length=HOP))
    mel = librosa.feature.melspectrogram(S=spectra**2, sr=RATE, n_mels=48)
    features = [
        librosa.feature.mfcc(S=librosa.power_to_db(mel), n_mfcc=13),
        librosa.feature.spectral_centroid(S=spectra, sr=RATE),
        librosa.feature.spectral_bandwidth(S=spectra, sr=RATE),
        librosa.feature.spectral_rolloff(S=spectra, sr=RATE),
        librosa.feature.rms(S=spectra, frame_length=WINDOW),
        librosa.feature.zero_crossing_rate(samples, **framing),
    ]
    if not lean:
        frames = librosa.util.frame(np.pad(samples, HOP), **framing)
        shares = librosa.util.normalize(spectra, norm=1)
        lags = librosa.util.normalize(librosa.autocorrelate(frames, max_size=RATE // 65, axis=0))[SHORTEST:]
        features += [_entropy(frames**2), _entropy(spectra**2), lags.max(axis=0)]
        features += [(np.diff(shares, prepend=0) ** 2).sum(axis=0), RATE / (lags.argmax(axis=0) + SHORTEST)]
    table = np.vstack(features)
    return np.concatenate([table.mean(axis=1), table.std(axis=1)])


def describe(path):
    return statistics(*librosa.load(path, sr=None))


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        print(len(list(pool.map(describe, sorted(Path(sys.argv[1]).iterdir())))))
