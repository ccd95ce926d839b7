"""Prints the milliseconds a frame that MediaPipe's Face Mesh with irises takes on a video.

speed.py runs this with a Python that has MediaPipe. Decoding is left out.
"""

import sys
import time

import cv2
import mediapipe

video, spent, frames = cv2.VideoCapture(sys.argv[1]), 0.0, 0
with mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=1, refine_landmarks=True) as mesh:
    while (frame := video.read()[1]) is not None:
        rgb = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        start = time.perf_counter()
        mesh.process(rgb)
        spent, frames = spent + time.perf_counter() - start, frames + 1
print(f"{1e3 * spent / frames:.2f}")
