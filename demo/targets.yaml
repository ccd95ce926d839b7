# The balls and the table in clip.mp4: metres, in the camera's optical frame.
targets:
  - {name: red_ball, position: [-0.14, 0.125, 0.43], radius: 0.035}
  - {name: blue_ball, position: [0.14, 0.125, 0.43], radius: 0.035}
  - {name: table, position: [0.0, 0.17, 0.42], size: [0.7, 0.02, 0.36], surface: true}
