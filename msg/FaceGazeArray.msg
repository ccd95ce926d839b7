# Every face of one processed frame, with the image's stamp and frame.
std_msgs/Header header
FaceGaze[] faces
