lodestream_library(base
  SOURCES bytes.cpp companions.cpp file.cpp jpeg.cpp natural_order.cpp pages.cpp staging.cpp
          work_folder.cpp workers.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE ${CMAKE_DL_LIBS} libjpeg-turbo::turbojpeg)
