# Every face of one processed frame, with the image's stamp. The frame is output_frame, or without
# that the image's.
std_msgs/Header header
FaceGaze[] faces
