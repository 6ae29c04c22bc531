"""What a librosa user would write: the usual descriptors from one shared spectrogram, and a folder indexer.

python -m tests.benchmarks.librosa_peer FOLDER
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import librosa
import numpy as np

RATE, WINDOW, HOP = 16000, 640, 320


def statistics(samples, rate):
    """Means and deviations of 13 MFCCs and six other features, on frames of 40 ms every 20 ms."""
    samples = librosa.resample(samples, orig_sr=rate, target_sr=RATE)
    spectra = np.abs(librosa.stft(samples, n_fft=WINDOW, hop_length=HOP))
    mel = librosa.feature.melspectrogram(S=spectra**2, sr=RATE, n_mels=48)
    frames = np.vstack(
        [
            librosa.feature.mfcc(S=librosa.power_to_db(mel), n_mfcc=13),
            librosa.feature.spectral_centroid(S=spectra, sr=RATE),
            librosa.feature.spectral_bandwidth(S=spectra, sr=RATE),
            librosa.feature.spectral_rolloff(S=spectra, sr=RATE),
            librosa.feature.spectral_flatness(S=spectra),
            librosa.feature.rms(S=spectra, frame_length=WINDOW),
            librosa.feature.zero_crossing_rate(samples, frame_length=WINDOW, hop_length=HOP),
        ]
    )
    return np.concatenate([frames.mean(axis=1), frames.std(axis=1)])


def describe(path):
    return statistics(*librosa.load(path, sr=None))


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        print(len(list(pool.map(describe, sorted(Path(sys.argv[1]).iterdir())))))
