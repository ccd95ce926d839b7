# Every parameter of gaze_node, at its default. Copy this file, change it, and pass it as
# params_file:= to the launch file or as --config to prap-gaze.
/**:
  ros__parameters:
    # Faces nearer to the camera are not reported (m)
    distance.min: 0.2
    # Faces farther from the camera are not reported (m)
    distance.max: 4.0

    # Farther faces never count as looking at the robot (m)
    robot.max_distance: 2.5
    # The robot is a sphere of this radius around the camera (m)
    robot.radius: 0.05
    # How long a look at the robot must last to start (s)
    robot.dwell: 0.25
    # How long a look at the robot must be gone to end (s)
    robot.release: 0.4
    # Other parts of the robot's body, each a sphere or a box in a tf frame:
    # robot.parts:
    #   head: {frame: head_link, radius: 0.12}
    #   screen: {frame: torso_link, position: [0.1, 0.0, 0.3], size: [0.02, 0.3, 0.2]}

    # Somebody who is not walking past is engaged after looking at the robot for this long in all (s)
    engagement.dwell: 0.7
    # An engagement ends after this long without a look at the robot (s)
    engagement.release: 6.0
    # A face has left after this long out of view (s)
    presence.release: 2.0
    # Mark faces that show no life as pictures, which start no looks; false to stream a still picture
    pictures.detect: true

    # Faces farther from the camera pick nothing (m)
    pick.max_face_distance: 2.5
    # Objects farther from the eyes cannot be picked (m)
    pick.max_distance: 2.0
    # How long the gaze must rest on an object to pick it; its look starts after a third (s)
    pick.dwell: 0.8
    # How long a look at an object must be gone to end (s)
    pick.release: 0.3
    # An object is picked only with this share of the probability of all known things
    pick.confidence: 0.95
    # Detected objects go this long after their detector's last message; 0 for never (s)
    detections.timeout: 3.0

    # Learn each person's offset from their looks at known things; nothing is stored
    calibration.automatic: true
    # A resting gaze is averaged over this long; 0 for no filter (s)
    filter.window: 0.3

    # Without a frame for this long the camera has stalled, and all looks end (s)
    camera_timeout: 1.0
    # The horizontal field of view that is assumed without a calibration (degrees)
    camera_fov_deg: 65.0

    # While true no images are received, and all looks have ended
    paused: false
    # Publish /humans/faces and the faces' tf frames
    ros4hri.enabled: true

    # The rest are read only when the node starts.

    # The image topics of several cameras; empty for the one topic image
    image_topics: [""]
    # The aligned depth topic of each of image_topics; empty for one without
    depth_topics: [""]
    # Whether images come from the topic itself or from its /compressed
    image_transport: "raw"
    # Of the cameras' topics; auto takes the best that their publishers offer
    qos.input_reliability: "auto"
    # Of the gaze topics that have a message a frame; events are always reliable
    qos.output_reliability: "reliable"

    # A YAML file of fixed targets; empty for none
    targets_file: ""
    # Where stamped targets stay put and rays are filtered; empty for odom, or else the root of the camera's tf tree
    fixed_frame: ""
    # The tf frame of all results; empty for the camera's
    output_frame: ""
    # Where personal calibrations are saved; empty for prap_gaze/calibrations in ROS_HOME
    calibration_dir: ""
    # Where the gaze network runs: auto, cpu, cuda or cuda:N
    device: "auto"
    # A weights file; empty for the packaged weights
    model: ""
