# A change in what one face attends to.

string ROBOT_LOOK_STARTED=robot_look_started
string ROBOT_LOOK_ENDED=robot_look_ended
string OBJECT_LOOK_STARTED=object_look_started
string OBJECT_LOOK_ENDED=object_look_ended
string OBJECT_PICKED=object_picked
string PICK_AMBIGUOUS=pick_ambiguous
string FACE_ARRIVED=face_arrived
string FACE_LEFT=face_left
string ENGAGED=engaged
string DISENGAGED=disengaged

# The stamp of the image that decided the event, and the frame of the positions below.
std_msgs/Header header
# One of the constants above.
string kind

string face_id
# Between the eyes.
geometry_msgs/Point face_position

# The object's name and pose. Only for the events whose kind starts with "object".
string target
geometry_msgs/Pose target_pose
# The objects that cannot be told apart, likeliest first. Only for pick_ambiguous.
string[] candidates

# Mean probability of the robot, the object or the candidates together, over the look. Else 1.
float32 probability
# Seconds from the first frame of the look, stay or engagement to this event or, if that has ended,
# to its last frame.
float64 duration
