# Every face of one processed frame, with the image's stamp.
std_msgs/Header header
FaceAttention[] faces
