# Who is there, for a planner that starts late. Sent on every change, and covers all cameras.

# The stamp of the image that changed it.
std_msgs/Header header
# The ids between their face_arrived and face_left. Pictures are among them.
string[] present
# Those between their engaged and disengaged.
string[] engaged
# Those that are photographs or posters.
string[] pictures
# Whose eyes gaze/looker has. Empty if nobody looks at the robot.
string looker
